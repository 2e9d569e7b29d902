"""From a ledger to the epsilon that it proves, and from an epsilon to the noise that it needs."""
