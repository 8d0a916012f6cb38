"""Turns orders written in prose into typed objects, and checks each against its source."""

from pydantic import BaseModel, Field

import redraft

EMAILS = [
    "Please send 12 blue mugs to our Leeds office.",
    "We have run out of printer paper. Could you get 40 packs over to Cardiff?",
]


class Order(BaseModel):
    item: str
    quantity: int = Field(gt=0)
    city: str


def is_in_the_email(draft: str, inputs: dict) -> str | None:
    try:
        order = Order.model_validate_json(draft)
    except ValueError:
        return None  # output= reports this
    for value in (str(order.quantity), order.city):
        if value not in inputs["prompt"]:
            return f'"{value}" is not in the email.'
    return None


refiner = redraft.Refiner(output=Order, critics=[is_in_the_email])
for run in refiner.map(f"Extract the order from this email: {email}" for email in EMAILS):
    print(run.status, run.value)
