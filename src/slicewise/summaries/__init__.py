"""Small summaries of rows that merge: moments per group, order statistics, seeded samples."""
