// STANDARD_INPUT gives the code the bytes of a string to read.
int disprove_pipe(int *) __asm__("pipe");
long disprove_write(int, const void *, __SIZE_TYPE__) __asm__("write");
int disprove_dup2(int, int) __asm__("dup2");
int disprove_close(int) __asm__("close");

static void disprove_give(const char *bytes, __SIZE_TYPE__ how_many) {
    int ends[2];
    disprove_pipe(ends);
    disprove_write(ends[1], bytes, how_many);
    disprove_close(ends[1]);
    disprove_dup2(ends[0], 0);
}

#define STANDARD_INPUT(text) disprove_give(text, sizeof text - 1)
