/* Calls a libFuzzer target on no bytes, as libFuzzer does, and on each file that it is given. */
#include <stdint.h>
#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int main(int count, char **paths) {
    static uint8_t bytes[1 << 20];
    LLVMFuzzerTestOneInput(bytes, 0);
    for (int at = 1; at < count; at++) {
        FILE *file = fopen(paths[at], "rb");
        if (!file) return 1;
        size_t size = fread(bytes, 1, sizeof bytes, file);
        fclose(file);
        LLVMFuzzerTestOneInput(bytes, size);
    }
    return 0;
}
