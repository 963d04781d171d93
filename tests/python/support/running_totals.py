"""A loop for tests that need any program with a region."""


def running_totals(b, first, items, factor=1):
    """The value of `total = factor * total + item` after each of `items`, from `first` on."""

    def step(i, totals, total):
        total = b.add(b.scale(total, factor), b.pick(items, [i]))
        return b.update(totals, [i], total), total

    return b.for_loop(0, items.shape()[0], step, [items, first])[0]
