"""From cases to a report: one examination's values across its images, dated and weighed."""
