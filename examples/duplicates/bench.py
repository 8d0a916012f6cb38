"""Prints the seconds that `repeated` takes."""

import random
import timeit

from orders import repeated

ids = random.choices(range(5000), k=2000)
print(timeit.timeit(lambda: repeated(ids), number=1))
