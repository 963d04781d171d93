"""What a call in the user's code becomes: a traced call, ops, a host step or a refusal."""
