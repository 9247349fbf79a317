"""Sessions to signals to scored findings. No I/O."""
