<?xml version="1.0" encoding="UTF-8"?>
<!-- A plugin's own project, to start yours from. It needs nccl4j and nccl4j-conformance installed. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>example</groupId>
  <artifactId>plain-tcp</artifactId>
  <version>1</version>

  <properties>
    <nccl4j.version>0.1.0-SNAPSHOT</nccl4j.version>
    <maven.compiler.release>22</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.github.nccl4j</groupId>
      <artifactId>nccl4j</artifactId>
      <version>${nccl4j.version}</version>
    </dependency>
    <dependency>
      <groupId>io.github.nccl4j</groupId>
      <artifactId>nccl4j-conformance</artifactId>
      <version>${nccl4j.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.5</version>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.2</version>
      </plugin>
    </plugins>
  </build>
</project>
