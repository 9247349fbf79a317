"""Making and inspecting a vault: `init`, `demo`, `status` and `doctor`."""
