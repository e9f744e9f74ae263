"""The compiled half of the scan: finds the itemsets that have changed."""
