/* The floating-point environment has one state: rounding to nearest, with no flags. */
#include <fenv.h>

int feclearexcept(int exceptions) { return exceptions != 0; }
int feraiseexcept(int exceptions) { return exceptions != 0; }
int fetestexcept(int exceptions) { return exceptions & FE_ALL_EXCEPT; }
int fegetexceptflag(fexcept_t *flags, int exceptions) { return *flags = 0, exceptions != 0; }
int fesetexceptflag(const fexcept_t *flags, int exceptions) { return (void)flags, exceptions != 0; }

int fegetround(void) { return FE_TONEAREST; }
int fesetround(int direction) { return direction != FE_TONEAREST; }

int fegetenv(fenv_t *environment) { return *environment = 0; }
int feholdexcept(fenv_t *environment) { return fegetenv(environment); }
int fesetenv(const fenv_t *environment) { return (void)environment, 0; }
int feupdateenv(const fenv_t *environment) { return fesetenv(environment); }
