/* The C library, as far as a proof may use it. */
