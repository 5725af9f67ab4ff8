package io.github.nccl4j.loader;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class UsualDirectoriesTest {
    @TempDir
    Path root;

    @Test
    void listsCondaThenPipThenTheToolkit() throws IOException {
        Path venv = wheel("venv", "nccl");
        Path user = wheel("home/.local", "nccl");
        Path onPath = wheel("python", "nccl");
        Path otherWheel = wheel("venv", "cublas");
        Files.createFile(Files.createDirectory(root.resolve("python/bin")).resolve("python3"));
        Map<String, String> environment = Map.of(
                "CONDA_PREFIX", root + "/conda",
                "VIRTUAL_ENV", root + "/venv",
                "HOME", root + "/home",
                "PATH", root + "/python/bin",
                "CUDA_HOME", root + "/cuda");

        assertThat(UsualDirectories.ofToolkit(environment, List.of("nccl")))
                .containsSubsequence(
                        root.resolve("conda/lib"),
                        venv,
                        user,
                        onPath,
                        root.resolve("cuda/lib64"),
                        Path.of("/usr/local/cuda/lib64"))
                .doesNotContain(otherWheel);
    }

    @Test
    void neverListsADirectoryRelativeToTheWorkingDirectory() {
        Map<String, String> environment = Map.of("CONDA_PREFIX", "", "CUDA_HOME", "cuda", "PATH", ":.");

        assertThat(UsualDirectories.ofToolkit(environment, List.of("nccl")))
                .isNotEmpty()
                .allMatch(Path::isAbsolute);
    }

    private Path wheel(String prefix, String name) throws IOException {
        return Files.createDirectories(root.resolve(prefix, "lib/python3.12/site-packages/nvidia", name, "lib"));
    }
}
