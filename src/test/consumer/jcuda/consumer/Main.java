package consumer;

import io.github.nccl4j.interop.JCudaInterop;
import jcuda.Pointer;

/** Has the adapter reach into JCuda's module, which needs no GPU. */
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        System.out.println("address " + JCudaInterop.address(new Pointer(4096) {}.withByteOffset(4)));
    }
}
