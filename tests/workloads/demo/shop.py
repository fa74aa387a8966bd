"""A small web shop without the network, for the demo: it answers made-up requests for ever."""

import difflib
import gzip
import hashlib
import html
import json
import random
import sqlite3
from decimal import Decimal

COLOURS = ["red", "green", "amber", "black", "ivory", "teal"]
THINGS = ["kettle", "lantern", "blanket", "teapot", "satchel", "compass", "ladder"]
NAMES = [f"{colour} {thing}" for colour in COLOURS for thing in THINGS]


class Catalogue:
    def __init__(self):
        self.database = sqlite3.connect(":memory:")
        self.database.execute("CREATE TABLE items (name TEXT, cents INTEGER)")
        rows = [(random.choice(NAMES), random.randrange(100, 9900)) for _ in range(5000)]
        self.database.executemany("INSERT INTO items VALUES (?, ?)", rows)

    def find(self, words):
        query = "SELECT name, cents FROM items WHERE name LIKE ? ORDER BY cents LIMIT 100"
        return self.database.execute(query, (f"%{words}%",)).fetchall()

    def suggest(self, words):
        return difflib.get_close_matches(words, NAMES)


class Shop:
    def __init__(self):
        self.catalogue = Catalogue()

    def search(self):
        words = random.choice(THINGS)
        items = self.catalogue.find(words)
        return render_page(items, self.catalogue.suggest(f"{random.choice(COLOURS)} {words}s"))

    def checkout(self):
        items = self.catalogue.find(random.choice(NAMES))
        lines = [{"name": name, "price": str(price_with_tax(cents))} for name, cents in items]
        return json.dumps({"lines": lines}, indent=2)

    def log_in(self):
        return hashlib.pbkdf2_hmac("sha256", b"a password", b"some salt", 4000).hex()

    def handle_request(self):
        (route,) = random.choices([self.search, self.checkout, self.log_in], [5, 4, 1])
        return compress_response(route())


def price_with_tax(cents):
    return (Decimal(cents) / 100 * Decimal("1.19")).quantize(Decimal("0.01"))


def render_row(name, cents):
    return f"<tr><td>{html.escape(name.title())}<td>{price_with_tax(cents)}"


def render_page(items, suggestions):
    rows = "\n".join(render_row(name, cents) for name, cents in items)
    return f"<p>{html.escape(', '.join(suggestions))}<table>{rows}</table>"


def compress_response(text):
    return gzip.compress(text.encode())


def serve():
    shop = Shop()
    while True:
        shop.handle_request()


if __name__ == "__main__":
    serve()
