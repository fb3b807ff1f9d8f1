"""What the machine offers: compiled code, SIMD lanes, threads and memory. No SVM lives here."""
