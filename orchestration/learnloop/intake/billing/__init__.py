"""What is particular to billing records: currencies, and exports that describe subscriptions as they now stand."""
