import unittest

from invoice import total


class Total(unittest.TestCase):
    def test_without_a_discount(self):
        self.assertEqual(total([30, 20]), 50)

    def test_with_a_discount(self):
        self.assertEqual(total([30, 20], discount_percent=10), 45)
