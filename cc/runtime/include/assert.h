/* C17 7.2: diagnostics. Each inclusion reads NDEBUG anew, so there is no guard. */

#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : __z_assertion_failed(#__VA_ARGS__, __FILE__, __LINE__, __func__))
#endif

#if !defined __STDC_VERSION__ || __STDC_VERSION__ <= 201710L
#undef static_assert
#define static_assert _Static_assert
#endif

void __z_assertion_failed(const char *, const char *, long, const char *) __attribute__((__noreturn__));
