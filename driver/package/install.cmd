@echo off
rem Installs and starts the branchfuzz-bts.sys that lies beside this script. Run it elevated.
setlocal
set "installed=%SystemRoot%\System32\drivers\branchfuzz-bts.sys"

call "%~dp0remove.cmd" >nul
copy /y "%~dp0branchfuzz-bts.sys" "%installed%" >nul
if errorlevel 1 (
    echo error: cannot copy the driver into Windows. Run this from an elevated prompt.
    exit /b 2
)
rem On demand only, so that the machine always boots without it.
sc create branchfuzz-bts type= kernel start= demand binPath= "%installed%" >nul
if errorlevel 1 (
    echo error: cannot create the service. If it is being removed, end every agent and try again.
    exit /b 2
)
sc start branchfuzz-bts
if errorlevel 1 (
    echo error: Windows would not start the driver. Error 577 means that it is not signed, or that
    echo        test signing is off: run "bcdedit -set TESTSIGNING ON" and restart.
    exit /b 2
)
echo The driver is running. After a restart, the agent starts it when it is needed.
