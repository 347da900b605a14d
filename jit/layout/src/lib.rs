//! Plans where a JIT's basic blocks go, and proves that the plan keeps the control flow.
