"""The stock, crews and working hours that give the cheapest goodput. See docs/planning.md."""
