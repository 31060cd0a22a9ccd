# At -O2, GCC vectorises only loops whose length it knows.
set_source_files_properties(kernels_arithmetic.cpp TARGET_DIRECTORY regraft
                            PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-fno-math-errno")
