"""Compute a trimmed mean: an average of a column that is robust to outliers, without its extreme values."""


def trimmed_mean(values, share=0.1):
    """`share` of the values is dropped at each end."""
    ordered = sorted(values)
    cut = int(len(ordered) * share)
    kept = ordered[cut : len(ordered) - cut]
    return sum(kept) / len(kept)


if __name__ == "__main__":
    print(trimmed_mean([1, 2, 3, 4, 100], share=0.2))
