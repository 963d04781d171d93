"""What a function reaches besides its arrays: globals, closures, objects, lists and generators.

The body never sees such an object itself. Its stand-in records each read, for the dispatcher to
repeat and check in every call, and keeps each store until the call has run.
"""
