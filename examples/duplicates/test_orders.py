import unittest

from orders import repeated


class Repeated(unittest.TestCase):
    def test_each_is_given_once_in_order_of_first_occurrence(self):
        self.assertEqual(repeated([7, 3, 3, 9, 7, 7]), [7, 3])

    def test_there_may_be_none(self):
        self.assertEqual(repeated([]), [])
        self.assertEqual(repeated(["a", "b"]), [])
