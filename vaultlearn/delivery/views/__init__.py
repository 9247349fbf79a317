"""The library as files that agents load: instruction blocks, rule files, skills and sub-agents."""
