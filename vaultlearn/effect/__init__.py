"""Whether a lesson helped, and if not, why. No I/O."""
