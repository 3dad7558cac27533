"""Small summaries of rows that merge: moments per group, weights, order statistics, samples."""
