"""The CUDA back end, on numba-cuda. `card.require` says what is missing without a card."""
