"""The commands, a few to a module. `main` finds the command NAME as `NAME_command`."""
