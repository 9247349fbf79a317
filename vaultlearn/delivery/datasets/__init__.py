"""Sessions and verdicts as training data, in the conversational formats of TRL."""
