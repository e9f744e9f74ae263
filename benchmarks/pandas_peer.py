"""Online Retail the usual way, with pandas and mlxtend. Prints the number of frequent itemsets."""

import sys

import pandas as pd
from mlxtend.frequent_patterns import fpgrowth
from mlxtend.preprocessing import TransactionEncoder


def main(path: str, window: int, support: float) -> None:
    rows = pd.read_csv(path, usecols=["InvoiceNo", "StockCode"], dtype=str)
    baskets = rows.groupby("InvoiceNo", sort=False)["StockCode"].agg(list).tolist()[-window:]
    encoder = TransactionEncoder()
    table = pd.DataFrame(encoder.fit(baskets).transform(baskets), columns=encoder.columns_)
    print(len(fpgrowth(table, min_support=support, use_colnames=True)))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
