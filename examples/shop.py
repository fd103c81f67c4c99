"""Writes shop.db: a made-up shop's SQLite database, with a year of views, carts and purchases."""

import random
import sqlite3
from datetime import datetime, timedelta
from pathlib import Path

# Each hobby's products, in the order in which people tend to want them, with their prices.
HOBBIES = {
    "coffee": {"French press": 25, "Coffee beans": 12, "Burr grinder": 60, "Coffee scale": 22,
               "Gooseneck kettle": 45, "Pour-over cone": 15, "Paper filters": 5},
    "baking": {"Bread flour": 4, "Loaf tin": 11, "Dough scraper": 6, "Proofing basket": 18,
               "Dutch oven": 70, "Bread knife": 28, "Cooling rack": 9},
    "garden": {"Tomato seeds": 3, "Seed tray": 7, "Potting soil": 8, "Watering can": 16,
               "Hand trowel": 10, "Plant stakes": 6, "Pruning shears": 24},
    "camping": {"Tent": 140, "Sleeping bag": 80, "Sleeping mat": 35, "Camp stove": 40,
                "Gas canister": 7, "Head torch": 19, "Enamel mug": 8},
}  # fmt: skip
BRANDS = ["Alder", "Birch", "Cedar"]
CUSTOMERS = 400

chance = random.Random(0)
products = [
    (title.lower().replace(" ", "-"), title, hobby, chance.choice(BRANDS), price)
    for hobby, prices in HOBBIES.items()
    for title, price in prices.items()
]
events = []
for customer in range(1, CUSTOMERS + 1):
    time = datetime(2024, 1, 1) + timedelta(days=chance.uniform(0, 240))
    for hobby in chance.sample(list(HOBBIES), chance.randint(1, 2)):
        wanted = [product[0] for product in products if product[2] == hobby]
        for product in wanted[chance.randint(0, 1) : chance.randint(3, 7)]:
            time += timedelta(days=chance.uniform(1, 9))
            glanced_at = chance.choice(products)[0]
            steps = [(product, kind) for kind in ("view", "cart", "purchase")]
            for item, kind in [(glanced_at, "view"), *steps[: chance.randint(1, 5)]]:
                time += timedelta(minutes=chance.randint(1, 5))
                events.append((customer, item, kind, time.isoformat(" ", "seconds")))

if Path("shop.db").exists():
    raise SystemExit("There is a shop.db here already.")
with sqlite3.connect("shop.db") as database:
    database.execute("CREATE TABLE products (id, title, category, brand, price)")
    database.execute("CREATE TABLE events (customer_id, product_id, event, created_at)")
    database.executemany("INSERT INTO products VALUES (?, ?, ?, ?, ?)", products)
    database.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", events)
