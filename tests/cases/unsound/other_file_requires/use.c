/* Breaks the precondition of scale(), which is in another file. */
int scale(int factor);

int scale_by(int factor) { return scale(factor); }
