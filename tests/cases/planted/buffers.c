#include "planted.h"

size_t copy_string(char *dst, size_t dst_size, const char *src) {
    if (!ON(1) && dst_size == 0) return 0;
    size_t i = 0;
    while (i < dst_size - !ON(2) && (ON(3) || src[i] != '\0')) dst[i] = src[i], i++;
    dst[i] = '\0';
    return i;
}
RUN(copy_string, 1, copy_string((char *)ZEROS(1) + 1, 0, TEXT("a")))
RUN(copy_string, 2, copy_string(ZEROS(2), 2, TEXT("abc")))
RUN(copy_string, 3, copy_string(ZEROS(9), 9, TEXT("a")))

void trim_right(char *text) {
    size_t length = strlen(text);
    while ((ON(1) || length > 0) && isspace((unsigned char)text[length - 1])) length--;
    text[length + ON(2)] = '\0';
}
RUN(trim_right, 1, trim_right(TEXT(" ")))
RUN(trim_right, 2, trim_right(TEXT("a")))

size_t count_escapes(const char *text) {
    size_t count = 0;
    for (; *text; text++)
        if (*text == '\\' && (ON(1) || text[1])) text += 1 + ON(2), count++;
    return count;
}
RUN(count_escapes, 1, count_escapes(TEXT("a\\")))
RUN(count_escapes, 2, count_escapes(TEXT("\\n")))

size_t overwrite_then_measure(char *text) {
    size_t length = strlen(text);
    for (size_t i = 0; i < length + ON(1); i++) text[i] = 'x';
    return strlen(text);
}
RUN(overwrite_then_measure, 1, overwrite_then_measure(TEXT("ab")))

size_t format_decimal(uint32_t value, char out[11]) {
    char reversed[10 - ON(1)];
    size_t count = 0;
    do reversed[count++] = (char)('0' + value % 10), value /= 10 - 2 * ON(2);
    while (value != 0);
    for (size_t i = 0; i < count; i++) out[i] = reversed[count - 1 - i];
    out[count + ON(3)] = '\0';
    return count;
}
RUN(format_decimal, 1, format_decimal(UINT32_MAX, ZEROS(11)))
RUN(format_decimal, 2, format_decimal(UINT32_MAX, ZEROS(11)))
RUN(format_decimal, 3, format_decimal(UINT32_MAX, ZEROS(11)))

size_t tlv_find(const uint8_t *data, size_t size, uint8_t tag) {
    size_t at = 0;
    while (size - at >= 2 - ON(1)) {
        size_t length = data[at + 1];
        if (!ON(2) && length > size - at - 2 + ON(3)) return 0;
        if (data[at] == tag) return at + 2;
        at += 2 + length;
    }
    return 0;
}
RUN(tlv_find, 1, tlv_find(BYTES(1), 1, 9))
RUN(tlv_find, 2, tlv_find(BYTES(1, 3), 2, 9))
RUN(tlv_find, 3, tlv_find(BYTES(1, 1), 2, 9))

struct packet { uint8_t payload[32]; uint8_t type; };

int packet_parse(const uint8_t *data, size_t size, struct packet *out) {
    if (size < 2 - ON(1)) return -1;
    size_t length = data[1];
    if (length > 32 + 2 * ON(2) || length > size - 2 + ON(3)) return -1;
    memcpy(out->payload, data + 2, length);
    return 0;
}
RUN(packet_parse, 1, packet_parse(BYTES(1), 1, ZEROS(33)))
RUN(packet_parse, 2, uint8_t *data = ZEROS(40); data[1] = 34; packet_parse(data, 40, ZEROS(33)))
RUN(packet_parse, 3, packet_parse(BYTES(1, 1), 2, ZEROS(33)))

bool binary_search(const int *values, size_t count, int wanted) {
    size_t low = 0, high = count;
    while (low < high + ON(1)) {
        size_t middle = low + (high - low + ON(2)) / 2;
        if (values[middle] == wanted) return true;
        if (values[middle] < wanted) low = middle + 1;
        else high = middle;
    }
    return false;
}
RUN(binary_search, 1, binary_search(ZEROS(4), 1, 5))
RUN(binary_search, 2, binary_search(ZEROS(4), 1, 5))

void insertion_sort(int *values, size_t count) {
    for (size_t i = 1; i < count + ON(1); i++) {
        int value = values[i];
        size_t j = i;
        while ((ON(2) || j > 0) && values[j - 1] > value) values[j] = values[j - 1], j--;
        values[j] = value;
    }
}
RUN(insertion_sort, 1, insertion_sort(ZEROS(8), 2))
RUN(insertion_sort, 2, int *all = ZEROS(8); all[0] = 1; insertion_sort(all, 2))

/* Only a long buffer shows these. */
int sum_bytes(const uint8_t *data, size_t size) {
    if (size > (ON(1) ? 9000000 : 8000000)) return -1;
    int sum = 0;
    for (size_t i = 0; i < size; i++) sum += data[i];
    return ON(2) && size == 5000000 ? data[size] : sum;
}
RUN(sum_bytes, 1, sum_bytes(memset(ZEROS(9000000), 255, 9000000), 9000000))
RUN(sum_bytes, 2, sum_bytes(ZEROS(5000000), 5000000))

int late_change(const uint8_t *data, size_t size) {
    struct { int parts, other; } state = {1, 0};
    int *changed = &state.other;
    for (size_t i = 0; i < size; i++) {
        for (int twice = 0; twice < 2; twice++) *changed = data[i] & 0;
        if (ON(1) && i == 70) changed = &state.parts;
        if (ON(2) && i == 70) memset(&state, 0, sizeof state);
        if (ON(3) && i == 70) *(char *)&state = 0;
    }
    return 60 / state.parts;
}
RUN(late_change, 1, late_change(ZEROS(99), 99))
RUN(late_change, 2, late_change(ZEROS(99), 99))
RUN(late_change, 3, late_change(ZEROS(99), 99))

int late_free(const uint8_t *data, size_t size) {
    uint8_t *last = malloc(1), *older = last;
    if (!last) return 0;
    for (size_t i = 0; i < size; i++) {
        *last = data[i];
        if (ON(1) && i == 70) free(last);
        if (ON(2) && i == 70) { uint8_t own = 0; last = &own; }
    }
    free(older + (ON(3) && size == 70));
    return 0;
}
RUN(late_free, 1, late_free(ZEROS(99), 99))
RUN(late_free, 2, late_free(ZEROS(99), 99))
RUN(late_free, 3, late_free(ZEROS(70), 70))

bool bitset_set(uint32_t *words, size_t word_count, size_t bit) {
    if (words == NULL || bit / 32 >= word_count + ON(1)) return false;
    words[bit / 32] |= UINT32_C(1) << bit % (32 + ON(2));
    return true;
}
RUN(bitset_set, 1, bitset_set(ZEROS(4), 1, 32))
RUN(bitset_set, 2, bitset_set(ZEROS(8), 2, 32))

int look_up(int key, signed char small) {
    static const uint8_t table[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, !ON(3)};
    return 60 / table[ON(1) ? key % 16 : key & 15] + table[(ON(2) ? small : (uint8_t)small) >> 4];
}
RUN(look_up, 1, look_up(-1, 0))
RUN(look_up, 2, look_up(0, -1))
RUN(look_up, 3, look_up(15, 0))

int to_percent(double share) {
    static const int table[101];
    if (ON(1) ? share < 0 || share > 100 : !(share >= 0 && share <= 100 + ON(2))) return 0;
    return table[(int)share];
}
RUN(to_percent, 1, to_percent(strtod("nan", NULL)))
RUN(to_percent, 2, to_percent(101))

int read_block(int (*fill)(void *buffer, size_t size)) {
    uint8_t block[8] = {0};
    fill(block, sizeof block + ON(1));
    return 60 / (1 + !ON(2) * 255 - block[3]);
}
#ifdef RUNS
static int fill_with_ones(void *buffer, size_t size) { return !memset(buffer, 1, size); }
#endif
RUN(read_block, 1, read_block(fill_with_ones))
RUN(read_block, 2, read_block(fill_with_ones))

struct job { bool is_due; uint8_t tries; int parts; };

int run_jobs(struct job *jobs, size_t count) {
    int due = 0;
    for (size_t i = 0; i < count; i++) {
        if (jobs[i].is_due) jobs[i].tries = 7, jobs[i].is_due = false, due = 1;
        if (ON(1) && i + 1 < count) *(uint8_t *)&jobs[i + 1] = 7;
    }
    return due;
}
RUN(run_jobs, 1, run_jobs(ZEROS(16), 2))

int other_field(size_t count) {
    struct job jobs[9];
    if (count > 9) return 0;
    jobs[5].parts = 1;
    for (size_t i = 0; i < count; i++) {
        jobs[i].tries = 0;
        if (ON(1)) jobs[i].parts = 0;
        if (ON(2)) jobs[i].is_due = true;
    }
    return ON(2) && count ? jobs[count].is_due : 60 / jobs[5].parts;
}
RUN(other_field, 1, other_field(6))
RUN(other_field, 2, other_field(9))

unsigned common_divisor(unsigned one, unsigned other) {
    if (!ON(1) && !other) return one;
    return common_divisor(other, ON(2) ? one : one % other) | 1;
}
RUN(common_divisor, 1, common_divisor(4, 2))
RUN(common_divisor, 2, common_divisor(4, 2))

static void reverse_part(int *values, size_t low, size_t high, int *depth) {
    if (high - low < 2) { *depth = !ON(1); return; }
    int first = values[low];
    values[low] = values[high - 1], values[high - 1] = first;
    *depth = 1;
    reverse_part(values, low + 1, high - 1 + ON(2) * (low == 40 ? 99 : 0), depth);
    if (ON(1)) *depth = 60 / *depth;
}

void reverse_all(int *values, size_t count) { reverse_part(values, 0, count, &(int){0}); }
RUN(reverse_all, 1, reverse_all(ZEROS(8), 2))
RUN(reverse_all, 2, reverse_all(ZEROS(400), 100))

int count_words(char *text) {
    int count = 0;
    char *rest;
    for (char *word = strtok_r(text, " ", &rest); word && count < 99; word = strtok_r(NULL, " ", &rest))
        count += word[1 + ON(1)] != '#';
    return count;
}
RUN(count_words, 1, count_words(TEXT("a")))

size_t first_word(const char *line) {
    char word[8];
    short number;
#if ON(1)
    if (sscanf(line, "%8s %hd", word, &number) != 2) return 0;
#elif ON(2)
    if (sscanf(line, "%7s %d", word, &number) != 2) return 0;
#else
    if (sscanf(line, "%7s %hd", word, &number) != 2) return 0;
#endif
    return strlen(word);
}
RUN(first_word, 1, first_word("abcdefgh 1"))
RUN(first_word, 2, first_word("a 1"))

int echo_line(FILE *in) {
    char line[8];
    if (!fgets(line, sizeof line + ON(1), in)) return 0;
    size_t length = strlen(line);
    if ((ON(2) || length > 0) && line[length - 1] == '\n') length--;
    return fwrite(line, 1, length + 9 * ON(3), stderr) && fprintf(in, "%s", line);
}
RUN(echo_line, 1, echo_line(fmemopen("abcdefghijk", 11, "r")))
RUN(echo_line, 2, echo_line(fmemopen("\0a", 2, "r")))
RUN(echo_line, 3, echo_line(fmemopen("a", 1, "r")))

int next_byte(FILE *stream) { return fgetc((FILE *)((char *)stream + ON(1))); }
RUN(next_byte, 1, next_byte(fopen("code.c", "r")))
