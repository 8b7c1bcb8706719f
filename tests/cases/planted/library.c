/* With fault 1, each claims that what the real function does cannot happen. Otherwise it claims what the contract promises. */
#include "planted.h"

#define CASE(name, promised, real, ...) \
    void name(void) { __VA_ARGS__; assert(ON(1) ? !(real) : (promised)); } \
    RUN(name, 1, name())

CASE(of_memcmp, r == r, r < 0, int r = memcmp("ab", "ac", 2))
CASE(of_memchr, !r || *r == 'b', r == s + 1, const char *s = "abb", *r = memchr(s, 'b', 3))
CASE(of_strcmp, r != 0, r > 0, int r = strcmp("abc", "ab"))
CASE(of_strncmp, r == r, r == 0, int r = strncmp("abc", "ab", 2))
CASE(of_strcasecmp, r == r, r == 0, int r = strcasecmp("AB", "ab"))
CASE(of_strchr, r == s + 2, r == s + 2, const char *s = "ab", *r = strchr(s, 0))
CASE(of_strrchr, !r || r < s + 3, r == s + 2, const char *s = "abb", *r = strrchr(s, 'b'))
CASE(of_strstr, !r || r <= s + 3, r == s, const char *s = "abc", *r = strstr(s, ""))
CASE(of_strspn, r <= 3, r == 3, size_t r = strspn("aaa", "a"))
CASE(of_strcspn, r <= 3, r == 0, size_t r = strcspn("aaa", "a"))
CASE(of_strpbrk, !r || *r, !r, const char *r = strpbrk("abc", "x"))
CASE(of_strncpy, b[3] == 0, b[1] == 'b' && b[3] == 0, char b[4]; strncpy(b, "ab", 4))
CASE(of_strncat, r == b, b[2] == 'c' && b[3] == 0, char b[9] = "ab", *r = strncat(b, "cde", 1))
CASE(of_stpcpy, *r == 0, r == b + 2, char b[4], *r = stpcpy(b, "ab"))
CASE(of_snprintf, strlen(b) < 4, r == 11 && b[2] == '1' && !b[3], char b[4]; int n = INT_MIN, r = snprintf(b, 4, "%d", n))
CASE(of_a_width, r <= 24, r == 12, char b[40]; int r = sprintf(b, "%6s%-3c%03x", "a", 'b', 1))
CASE(of_flags, r <= 99, r == 26, char b[99]; int r = sprintf(b, "%#lo%+d%%", ULONG_MAX, 1))
CASE(of_a_narrowed_number, r <= 30, r == 4, char b[40]; int r = sprintf(b, "%hhd", 128))
CASE(of_a_float, r <= 400, r == 317, char b[400]; int r = sprintf(b, "%f", -1.7e308))
CASE(of_a_star, r == r, r == 70, int r = snprintf(NULL, 0, "%*d", 70, 1))
CASE(of_strtol, end <= s + 3, r == -12 && end == s + 3, char s[] = "-12", *end; long r = strtol(s, &end, 10))
CASE(of_strtoull, end >= s, r == ULLONG_MAX, char s[] = "-1", *end; unsigned long long r = strtoull(s, &end, 0))
CASE(of_strtod, end >= s, r != r, char s[] = "nan", *end; double r = strtod(s, &end))
CASE(of_atoi, r == r, r == -7, int r = atoi("-7"))
CASE(of_errno, e == e, *e == ERANGE, int *e = &errno; *e = 0; strtol("99999999999999999999", NULL, 10))
CASE(of_errno_after_malloc, !r || r, !r && errno, errno = 0; size_t n = SIZE_MAX; void *r = malloc(n))
CASE(of_strtok_r, !r || *r, r == s + 1 && rest == s + 3 && !s[2], char s[] = " a b", *rest, *r = strtok_r(s, " ", &rest))
CASE(of_sscanf, r <= 2, r == 1 && n == 12 && s[0] == 'x', int n; char s[4] = "x"; int r = sscanf("12", "%d %3[^]]", &n, s))
CASE(of_an_empty_scan, r >= -1, r == -1, int n, r = sscanf("", "%*d%d", &n))
CASE(of_rand, r >= 0, r > 65535, int r = rand())
CASE(of_fmin, r == 1, r == 1, double r = fmin(strtod("nan", NULL), 1); if (r < 1) return)
CASE(of_ntohs, r <= 65535, r == 256, int r = ntohs(1))
CASE(of_clz, r < 32, r == 31, unsigned n = 1; int r = __builtin_clz(n))

static int by_value(const void *one, const void *other) { return *(const char *)one - *(const char *)other; }

CASE(of_qsort, b[2] == 0, b[0] == 1, char b[3] = {2, 1, 0}; qsort(b, 2, 1, by_value))
CASE(of_bsearch, !r || r < b + 2, r == b + 1, char b[2] = {1, 2}, key = 2, *r = bsearch(&key, b, 2, 1, by_value))
