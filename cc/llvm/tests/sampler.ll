; A little of everything at the top level. `main` returns 0 when all is well, here and under `lli`.
source_filename = "sampler.c"

%pair = type { i8, %inner }
%inner = type <{ i8, i32 }>

@text = private unnamed_addr constant [4 x i8] c"a\\\0A\00", align 1
@pairs = global [2 x %pair] [%pair zeroinitializer, %pair { i8 1, %inner <{ i8 2, i32 -3 }> }]
@field = global ptr getelementptr inbounds ([2 x %pair], ptr @pairs, i32 0, i32 1, i32 1, i32 1)
@"odd name" = internal global i32 0, section ".data.mine"
@other = alias i32, ptr @"odd name"
@absent = extern_weak global i32
@targets = constant [2 x ptr] [ptr blockaddress(@jump, %one), ptr blockaddress(@jump, %two)]
@llvm.used = appending global [1 x ptr] [ptr @text], section "llvm.metadata"

define internal fastcc i32 @jump(i32 %n) #0 {
  %slot = getelementptr ptr, ptr @targets, i32 %n
  %to = load ptr, ptr %slot, !tbaa !2
  indirectbr ptr %to, [label %one, label %two]
one:
  br label %two
two:
  %r = phi i32 [ 10, %0 ], [ 20, %one ]
  ret i32 %r
}

define { i64, i1, double } @three(ptr byval(%pair) align 1 %copy) {
  store i8 9, ptr %copy
  ret { i64, i1, double } { i64 7, i1 true, double 2.5 }
}

define i32 @main() {
entry:
  br label %first
later:
  %sum = add nsw i32 %jumped, %loaded
  switch i32 %sum, label %wrong [
    i32 7, label %last
    i32 8, label %last
  ]
first:
  %address = load ptr, ptr @field
  %loaded = load i32, ptr %address, align 1
  %jumped = call fastcc i32 @jump(i32 1)
  store atomic i32 5, ptr @other seq_cst, align 4
  br i1 true, label %later, label %wrong, !prof !0
last:
  %lanes = phi <2 x i32> [ <i32 1, i32 5>, %later ], [ <i32 1, i32 5>, %later ]
  %all = call { i64, i1, double } @three(ptr byval(%pair) align 1 @pairs)
  %half = extractvalue { i64, i1, double } %all, 2
  %two = fptosi double %half to i8
  %untouched = load i8, ptr @pairs
  %newline = load i8, ptr getelementptr (i8, ptr @text, i32 2)
  %a = add i8 %two, %untouched
  %b = sub i8 %newline, %a
  %eight = zext i8 %b to i32
  %five = extractelement <2 x i32> %lanes, i32 1
  %old = atomicrmw add ptr @"odd name", i32 %five monotonic
  %ten = load volatile i32, ptr @other
  %c = sub i32 %ten, %eight
  %is_absent = icmp eq ptr @absent, null
  %d = select i1 %is_absent, i32 2, i32 0
  %result = xor i32 %c, %d
  ret i32 %result
wrong:
  ret i32 1
}

attributes #0 = { noinline nounwind "frame-pointer"="all" }

!0 = !{!"branch_weights", i32 2000, i32 1}
!1 = !{!"any pointer", !3, i64 0}
!2 = !{!1, !1, i64 0}
!3 = !{!"root"}
