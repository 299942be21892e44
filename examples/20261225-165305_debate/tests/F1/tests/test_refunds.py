import unittest
from datetime import date
from unittest import mock

from shop import checkout, refunds


class Gateway:
    def charge(self, customer, amount):
        self.charged = amount
        return "payment-1"

    def pay_back(self, customer, amount):
        self.refunded = amount


class Cancel(unittest.TestCase):
    def check(self, *code):
        gateway = Gateway()
        order = {"customer": "ann", "lines": [{"price": 10000, "quantity": 1}]}
        refunds.cancel(checkout.check_out(order, gateway, *code), gateway)
        self.assertEqual(
            gateway.refunded,
            gateway.charged,
            f"charged {gateway.charged} but refunded {gateway.refunded}",
        )

    def test_without_a_coupon(self):
        self.check()

    def test_with_a_coupon(self):
        from shop import coupons

        with mock.patch.dict(coupons.COUPONS["SPRING25"], last_day=date.max):
            self.check("SPRING25")
