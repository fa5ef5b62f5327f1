/* C17 7.23: functions that do not return. */
#ifndef _Z_STDNORETURN_H
#define _Z_STDNORETURN_H

#define noreturn _Noreturn

#endif
