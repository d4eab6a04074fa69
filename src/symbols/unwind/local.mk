# Unwinding a copied stack.
