"""What `doctor` looks at: one module per subject, each exporting `check`."""
