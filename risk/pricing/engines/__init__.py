"""The valuation code that products share: coupon schedules, spreads, swap legs, and the models of options."""
