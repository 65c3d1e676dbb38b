"""One small database, in SQL that every system takes."""

import random
import sqlite3
from contextlib import closing
from datetime import date, timedelta


def shop_sql(keys=True):
    """`tier` follows from the orders, and `accounts.plan` copies it. The last ten lack it."""
    generator, people, orders, accounts = random.Random(0), [], [], []
    for customer in range(100):
        tier, city = generator.choice(["basic", "gold"]), generator.choice(["Brno", "Praha"])
        joined = date(2024, 1, 10) + timedelta(customer)
        label = f"'{tier}'" if customer < 90 else "NULL"
        people.append(f"({customer}, '{city}', '{joined}', {label})")
        accounts.append(f"({customer}, {label})")
        for days in (1, 2, 3):
            amount = generator.uniform(5, 30) + 50 * (tier == "gold")
            orders.append(
                f"({len(orders)}, {customer}, {amount:.2f}, '{joined - timedelta(days)}')"
            )
    key = ", FOREIGN KEY (customer) REFERENCES customers (id)" * keys
    return f"""
CREATE TABLE customers (id int PRIMARY KEY, city varchar(20), joined date, tier varchar(10));
CREATE TABLE orders (id int PRIMARY KEY, customer int, amount decimal(8,2), placed date{key});
CREATE TABLE accounts (customer int, plan varchar(10){key});
INSERT INTO customers VALUES {",".join(people)};
INSERT INTO orders VALUES {",".join(orders)};
INSERT INTO accounts VALUES {",".join(accounts)};
"""


def sqlite_file(path, *scripts):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(";".join(["BEGIN", *scripts, "COMMIT"]))
    return str(path)
