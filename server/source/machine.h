/* Read before each file, for what `project/machine.rs` asks. */
#ifdef __disprove_foreign
# 1 "<machine>"
unsigned long inline_assembly(void);
#endif
#ifdef __disprove_long_int32
# 1 "<machine>" 3
/* These take the place of glibc's two headers. */
#define _BITS_STDINT_INTN_H 1
#define _BITS_STDINT_UINTN_H 1
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef long int32_t;
typedef unsigned long uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#endif
