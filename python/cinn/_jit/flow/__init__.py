"""Python's branches and loops as regions.

A block is traced in a `Scope`, which finds out what it changes and undoes that. `Slots` turns
those changes into the values that the region carries or gives, each by its `Form`.
"""
