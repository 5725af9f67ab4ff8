/** GPU collective communication for Java, through the Foreign Function and Memory API. */
@SuppressWarnings("requires-automatic") // JCuda has no module descriptor.
module io.github.nccl4j {
    requires static org.jspecify;
    requires static jcuda;
    requires static jdk.jfr;

    exports io.github.nccl4j;
    exports io.github.nccl4j.cuda;
    exports io.github.nccl4j.error;
    exports io.github.nccl4j.interop;
    exports io.github.nccl4j.model;
    exports io.github.nccl4j.spi;
    exports io.github.nccl4j.resource;
    exports io.github.nccl4j.bindings.cuda;
    exports io.github.nccl4j.bindings.cudart;
    exports io.github.nccl4j.bindings.nccl;

    uses io.github.nccl4j.spi.NetTransport;
    uses io.github.nccl4j.spi.Profiler;
    uses io.github.nccl4j.spi.Tuner;
}
