package io.github.nccl4j.benchmarks.peer;

import io.github.nccl4j.Libnccl;
import io.github.nccl4j.benchmarks.measure.CallLoop;
import io.github.nccl4j.loader.NativeLibrary;
import io.github.nccl4j.model.Buffer;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.nccl;
import org.bytedeco.cuda.nccl.ncclComm;
import org.bytedeco.javacpp.Pointer;

/** libnccl through JavaCPP, on a communicator that our engine made. */
final class JavaCpp {
    private JavaCpp() {}

    private static final class RawPointer extends Pointer {
        RawPointer(long value) {
            address = value;
        }
    }

    static CallLoop allReduce(Nccl4jRanks owner, Buffer buffer) {
        requireSameLibrary();
        Pointer data = new RawPointer(buffer.address());
        ncclComm comm = new ncclComm(new RawPointer(owner.comm(0).nccl().address()));
        CUstream_st stream = new CUstream_st(new RawPointer(owner.rawStream(0)));
        long count = buffer.count();
        return calls -> {
            for (int i = 0; i < calls; i++) {
                Overhead.succeed(nccl.ncclAllReduce(data, data, count, nccl.ncclFloat32, nccl.ncclSum, comm, stream));
            }
        };
    }

    /** Our loader finds the libraries first, and JavaCPP then gets the same ones by their names. */
    static void requireSameLibrary() {
        int ours = Libnccl.version();
        if (!NativeLibrary.CUDART.isAvailable()) {
            throw new IllegalStateException("JavaCPP needs libcudart.so.13; add its directory to LD_LIBRARY_PATH");
        }
        int[] theirs = new int[1];
        Overhead.succeed(nccl.ncclGetVersion(theirs));
        if (theirs[0] != ours) {
            throw new IllegalStateException("JavaCPP loaded libnccl " + theirs[0] + " and nccl4j " + ours
                    + "; put one first in LD_LIBRARY_PATH");
        }
    }
}
