package io.github.nccl4j.transport.rdma;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.bindings.verbs.VerbsH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Cuda;
import io.github.nccl4j.driver.Driver;
import io.github.nccl4j.error.CudaException;
import io.github.nccl4j.loader.NativeLibrary;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Lets an RDMA device reach a GPU's memory. This has not run on hardware. */
final class GpuDirect {
    private static final long PAGE_BYTES = 4096;

    private GpuDirect() {}

    static RegisteredMemory register(RdmaDomain domain, int ordinal, long address, long bytes, int access)
            throws IOException {
        Context gpu = Driver.devices().get(ordinal);
        try {
            if (hasPeerMemoryModule()) {
                return domain.register(address, bytes, access);
            }
            if (gpu.attribute(CudaH.CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED()) == 0
                    || !NativeLibrary.VERBS.has("ibv_reg_dmabuf_mr")) {
                throw new IOException("nvidia-peermem is not loaded, and dma-buf is not supported");
            }
            return registerDmaBuf(domain, gpu, address, bytes, access);
        } catch (IOException | CudaException e) {
            throw new IOException(
                    domain.port + " cannot reach the memory of " + gpu + ": " + e.getMessage()
                            + ". Run modprobe nvidia-peermem, or use NVIDIA's open kernel modules with Linux 5.12 and"
                            + " rdma-core 34 or newer, or turn GPUDirect RDMA off",
                    e);
        }
    }

    private static boolean hasPeerMemoryModule() {
        return Stream.of(
                        "/sys/module/nvidia_peermem/version",
                        "/sys/kernel/mm/memory_peers/nv_mem/version",
                        "/sys/kernel/mm/memory_peers/nv_mem_nc/version")
                .anyMatch(file -> Files.exists(Path.of(file)));
    }

    private static RegisteredMemory registerDmaBuf(RdmaDomain domain, Context gpu, long address, long bytes, int access)
            throws IOException {
        // The driver exports only whole host pages.
        long offset = address % PAGE_BYTES;
        long exported = Math.ceilDiv(offset + bytes, PAGE_BYTES) * PAGE_BYTES;
        int descriptor = Cuda.getInt(
                "cuMemGetHandleForAddressRange",
                out -> gpu.call(() -> CudaH.cuMemGetHandleForAddressRange(
                        out, address - offset, exported, CudaH.CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD(), 0)));
        try {
            return domain.registerDmaBuf(descriptor, offset, address, bytes, access);
        } finally {
            // The registration holds the buffer by itself.
            VerbsH.close(descriptor);
        }
    }
}
