/* Read before each file. It spells C23's new keywords as C11 does, which every prover can read. */
#if __STDC_VERSION__ > 201710L && (__GNUC__ >= 13 || __clang_major__ >= 16)
#define bool _Bool
/* The plus lets them stand in an #if too. */
#define true ((_Bool) + 1)
#define false ((_Bool) + 0)
#define alignas _Alignas
#define alignof _Alignof
#define static_assert _Static_assert
#define thread_local _Thread_local
#endif
