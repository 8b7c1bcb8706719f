/* `doctor` builds and runs this to see that the C library and the sanitizers are there. */
#include <stdlib.h>

int main(void) { _Exit(EXIT_SUCCESS); }
