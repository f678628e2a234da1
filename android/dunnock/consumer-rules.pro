# JNI finds the native methods, and the exception that they throw, by name.
-keepclasseswithmembernames class dunnock.Native {
    native <methods>;
}
-keep class dunnock.DunnockException {
    <init>(int, byte[]);
}
